#include "net/authorities.h"

#include <curl/curl.h>
#include <pthread.h>
#include <stdlib.h>
#include <unistd.h>

static const char *const PLACES[] = {
    "/etc/ssl/certs/ca-certificates.crt",                 // Debian, Ubuntu, Arch, Gentoo
    "/etc/pki/ca-trust/extracted/pem/tls-ca-bundle.pem",  // Fedora, Red Hat, Amazon Linux
    "/etc/pki/tls/certs/ca-bundle.crt",                   // Older ones of those
    "/etc/ssl/ca-bundle.pem",                             // SUSE
    "/etc/ssl/cert.pem",
    NULL,
};

static const char *found;

static void search(void) {
    const char *named = getenv("SSL_CERT_FILE"), *own = curl_version_info(CURLVERSION_NOW)->cainfo;
    if (named && *named) found = named;
    if (!own || access(own, R_OK) == 0) return;
    for (const char *const *place = PLACES; *place && !found; place++)
        if (access(*place, R_OK) == 0) found = *place;
}

const char *authorities_file(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, search);
    return found;
}
