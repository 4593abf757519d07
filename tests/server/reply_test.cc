#include "server/run/reply.h"

#include <gmock/gmock.h>

namespace poold {
namespace {

using enum HandlerReply::Kind;

TEST(ReplyReader, GivesTheSameReplyHoweverItsBytesAreSplit) {
  const std::string frame("17 ok 5\na\n\0bc", 13);
  for (std::size_t split = 0; split < frame.size(); ++split) {
    ReplyReader reader(17);
    ASSERT_FALSE(reader.take(frame.substr(0, split)));
    const std::optional<HandlerReply> reply = reader.take(frame.substr(split));
    ASSERT_TRUE(reply && reply->kind == kResult) << split;
    EXPECT_EQ(reply->data, frame.substr(8));
  }
}

TEST(ReplyReader, AnEmptyResultOrErrorIsWholeWithItsHeader) {
  EXPECT_EQ(ReplyReader(1).take("1 ok 0\n")->kind, kResult);
  EXPECT_EQ(ReplyReader(1).take("1 error 0\n")->kind, kError);
}

TEST(ReplyReader, AHeaderThatIsOnlyNearlyRightIsGarbled) {
  for (const char* const header :
       {"\n", "1 ok\n", "1 ok \n", "1  ok 0\n", "1 OK 0\n", "1 ok 0 \n", "+1 ok 0\n", "1 ok 0x0\n",
        "1 ok 0\r\n", "1 ok 99999999999999999999\n"}) {
    EXPECT_THAT(ReplyReader(1).take(header)->data, testing::HasSubstr("garbled")) << header;
  }
}

}  // namespace
}  // namespace poold
