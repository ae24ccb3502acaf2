// authorities.h: where this host keeps the certificates that it trusts.
#pragma once

// $SSL_CERT_FILE; else NULL if libcurl's own default is there; else another distribution's file, if any.
// A bundled libcurl knows only the place of the system that built it.
const char *authorities_file(void);
