"""Daemons that listen on TCP, and the certificates that go with them."""

import subprocess

from harness import BIN


def listen(daemon, config="", host="127.0.0.1", **options):
    daemon.start(config=f'listen = ["unix:{daemon.socket}", "{host}:0"]\n{config}', **options)
    daemon.address = f"{host}:{daemon.port()}"
    return daemon


def certify(daemon, *hosts):
    """Has poold make its certificate, and returns a client's copy."""
    with open(daemon.work / "ca.pem", "w") as copy:
        subprocess.run([BIN / "poold", "--make-certificate", *hosts], env=daemon.env, stdout=copy, check=True)
    return daemon.work / "ca.pem"


def token(daemon, name, role):
    return daemon.ctl("token", "create", name, "--role", role).out.strip()


def issue(directory, name, authority=None):
    """Makes NAME.pem and NAME.key with openssl, for 127.0.0.1."""
    signer = ["-CA", f"{authority}.pem", "-CAkey", f"{authority}.key"] if authority else []
    subprocess.run(["openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256",
                    "-nodes", "-subj", f"/CN={name}", "-addext", "subjectAltName=IP:127.0.0.1",
                    "-keyout", f"{name}.key", "-out", f"{name}.pem", *signer],
                   cwd=directory, check=True, capture_output=True)
