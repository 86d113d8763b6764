typedef unsigned long Key;
