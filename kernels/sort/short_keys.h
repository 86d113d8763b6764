typedef unsigned Key;
