#include "cli/app.h"

int main(int argc, char** argv) { return nodesteward::cli::run(argc, argv); }
