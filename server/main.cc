#include "poold/server.h"

int main(int argc, char** argv) { return poold::serve(argc, argv, {}, ""); }
