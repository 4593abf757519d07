#include "server/run/reply.h"

#include "base/refusal.h"
#include "fuzz.h"

// A reply must not depend on how its bytes were split, and a mishap must be safe to show.
void poold::fuzz(std::string_view input) {
  if (const std::optional<Error> refusal = decode_refusal(input)) accepted(Result<>(*refusal));

  const std::optional<HandlerReply> whole = ReplyReader(1).take(input);
  if (!whole) return;
  if (whole->kind == HandlerReply::Kind::kMishap) {
    require(printable(whole->data) == whole->data);
    return;
  }
  require(input.ends_with(whole->data));
  ReplyReader reader(1);
  for (; input.size() > 1; input.remove_prefix(1)) require(!reader.take(input.substr(0, 1)));
  require(reader.take(input).value_or(HandlerReply()).data == whole->data);
}
