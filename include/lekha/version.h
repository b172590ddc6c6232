#ifndef LEKHA_VERSION_H
#define LEKHA_VERSION_H

#define LEKHA_VERSION "0.2.0"

#endif
