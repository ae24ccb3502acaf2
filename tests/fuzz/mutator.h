// mutator.h: changes one file of an input at a time, and JSON mostly so that it stays JSON.
#pragma once

// Of a libFuzzer dictionary without escapes. They become keys and values.
void mutator_read_words(const char *path);
