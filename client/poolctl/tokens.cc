// poolctl token.

#include "base/enum_names.h"
#include "client/poolctl/arguments.h"
#include "client/poolctl/commands.h"
#include "client/poolctl/describe.h"
#include "client/poolctl/printing.h"
#include "client/poolctl/table.h"

namespace poold::ctl {
namespace {

void print_tokens(const v1::TokenList& list, bool json) {
  Table table({"NAME", "ID", "ROLE", "CREATED"});
  for (const v1::Token& token : list.tokens()) {
    if (json) print(json_line(token));
    table.add({token.name(), token.id(), name_of(token.role()), local_time(token.create_time())});
  }
  if (!json) table.flush();
}

}  // namespace

int create_token(const Client& client, const Options& options) {
  const v1::Role role = argument("--role", parse_enum<v1::Role>(*options.role));
  const v1::CreateTokenResponse made =
      client.create_token(text_argument("NAME", *options.name), role).value();
  print(options.json ? json_line(made) : made.secret() + '\n');
  return 0;
}

int list_tokens(const Client& client, const Options& options) {
  print_tokens(client.list_tokens().value(), options.json);
  return 0;
}

int revoke_token(const Client& client, const Options& options) {
  print_tokens(client
                   .revoke_token(text_argument("NAME", *options.name),
                                 text_argument("--id", options.token_id.value_or("")))
                   .value(),
               options.json);
  return 0;
}

}  // namespace poold::ctl
