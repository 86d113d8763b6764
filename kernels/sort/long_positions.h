// Of an element in its line.
typedef unsigned long Position;
