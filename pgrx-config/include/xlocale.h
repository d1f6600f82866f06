/* conda-forge's PostgreSQL 18 headers include xlocale.h, which glibc has merged into locale.h. */
#if __has_include_next(<xlocale.h>)
#include_next <xlocale.h>
#else
#include <locale.h>
#endif
