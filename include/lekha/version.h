#ifndef LEKHA_VERSION_H
#define LEKHA_VERSION_H

#define LEKHA_VERSION "0.1.0"

#endif
