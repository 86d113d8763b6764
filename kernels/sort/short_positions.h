// Of an element in its line.
typedef unsigned Position;
