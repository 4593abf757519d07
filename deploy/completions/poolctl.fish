complete -c poolctl -a '(poolctl --complete (commandline -opc)[2..])'
