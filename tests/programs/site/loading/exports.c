/* Has 10,000 exported functions, and so tables that fill many pages. */
#include <stdio.h>

#define TEN(each, name) each(name##0) each(name##1) each(name##2) each(name##3) each(name##4) \
    each(name##5) each(name##6) each(name##7) each(name##8) each(name##9)
#define HUNDRED(each, name) TEN(each, name##0) TEN(each, name##1) TEN(each, name##2) TEN(each, name##3) \
    TEN(each, name##4) TEN(each, name##5) TEN(each, name##6) TEN(each, name##7) TEN(each, name##8) TEN(each, name##9)
#define ALIAS(name) int name(void) __attribute__((alias("one")));
#define ROW(name) HUNDRED(ALIAS, name)

int one(void) { return 1; }
#define THOUSAND(name) ROW(name##0) ROW(name##1) ROW(name##2) ROW(name##3) ROW(name##4) \
    ROW(name##5) ROW(name##6) ROW(name##7) ROW(name##8) ROW(name##9)
THOUSAND(a) THOUSAND(b) THOUSAND(c) THOUSAND(d) THOUSAND(e) THOUSAND(f) THOUSAND(g) THOUSAND(h) THOUSAND(i) THOUSAND(j)

int main(void) { return printf("done %d\n", a000() + j999()) < 0; }
