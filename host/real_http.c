// HTTP through libcurl, which takes milliseconds to load and so is loaded on first use.
//
// A request goes on in slices, between which the caller may give it up. It fails for a name that
// does not resolve, a refused connection, a bad certificate or a body that is too large; any
// status is a success. Redirects are not followed, so a header never reaches another host.
#include "base/text.h"
#include "host/real_parts.h"

#define CURL_DISABLE_TYPECHECK
#include <curl/curl.h>
#include <dlfcn.h>
#include <string.h>

enum { SLICE = 20, LARGEST_BODY = 64 << 20 };

// clang-format off
#define CURL_FUNCTIONS(X) \
    X(easy_init) X(easy_setopt) X(easy_getinfo) X(easy_strerror) X(easy_cleanup) \
    X(multi_init) X(multi_add_handle) X(multi_perform) X(multi_poll) X(multi_info_read) \
    X(multi_remove_handle) X(multi_cleanup) X(slist_append) X(slist_free_all)
// clang-format on

#define DECLARE(name) __typeof__(&curl_##name) name;
#define LOOK_UP(name) found &= (*(void **)&curl.name = dlsym(library, "curl_" #name)) != NULL;

static struct {
    CURL_FUNCTIONS(DECLARE)
    bool loaded;
} curl;

static Error *load_curl(void) {
    if (curl.loaded)
        return NULL;
    void *library = dlopen("libcurl.so.4", RTLD_NOW | RTLD_LOCAL);
    bool found = library;
    if (library) {
        CURL_FUNCTIONS(LOOK_UP)
    }
    curl.loaded = found;
    return found ? NULL : error_new("ENOENT", "HTTP needs libcurl 7.66 or later; install libcurl4");
}

static size_t receive(char *bytes, size_t one, size_t size, void *buffer) {
    if (((Buffer *)buffer)->size + size > LARGEST_BODY)
        return 0;
    buffer_add(buffer, bytes, size);
    return size;
}

static void describe(CURL *transfer, const HttpRequest *request, HttpResponse *response) {
    curl.easy_setopt(transfer, CURLOPT_URL, request->url);
    curl.easy_setopt(transfer, CURLOPT_NOSIGNAL, 1L);
    curl.easy_setopt(transfer, CURLOPT_USERAGENT, "plugrun/" PLUGRUN_VERSION);
    curl.easy_setopt(transfer, CURLOPT_ACCEPT_ENCODING, "");
    if (request->is_local) // a proxy could not reach it
        curl.easy_setopt(transfer, CURLOPT_NOPROXY, "*");
    if (request->body.data) {
        curl.easy_setopt(transfer, CURLOPT_POSTFIELDSIZE_LARGE, (curl_off_t)request->body.size);
        curl.easy_setopt(transfer, CURLOPT_POSTFIELDS, request->body.data);
    }
    curl.easy_setopt(transfer, CURLOPT_NOBODY, (long)text_equal(request->method, "HEAD"));
    curl.easy_setopt(transfer, CURLOPT_CUSTOMREQUEST, request->method);
    curl.easy_setopt(transfer, CURLOPT_WRITEFUNCTION, receive);
    curl.easy_setopt(transfer, CURLOPT_WRITEDATA, &response->body);
    curl.easy_setopt(transfer, CURLOPT_HEADERFUNCTION, receive);
    curl.easy_setopt(transfer, CURLOPT_HEADERDATA, &response->headers);
}

static Error *explain(CURLcode result, const char *detail) {
    if (result == CURLE_WRITE_ERROR)
        return error_new(E_LIMIT, "the response is over %d MiB", LARGEST_BODY >> 20);
    return error_new(result == CURLE_COULDNT_CONNECT ? "ECONNREFUSED" : E_NETWORK, "%s",
                     *detail ? detail : curl.easy_strerror(result));
}

static Error *perform(CURLM *multi, const HttpRequest *request, const char *detail) {
    for (int active = 1;;) {
        if (curl.multi_perform(multi, &active) != CURLM_OK)
            return error_new(E_NETWORK, "libcurl failed");
        if (!active)
            break;
        TRY(request->keep_waiting(request->context, 0));
        curl.multi_poll(multi, NULL, 0, SLICE, NULL);
    }
    CURLcode result = curl.multi_info_read(multi, &(int){0})->data.result;
    return result == CURLE_OK ? NULL : explain(result, detail);
}

Error *real_http(Host *host, const HttpRequest *request, HttpResponse *response) {
    TRY(load_curl());
    CURL *transfer = memory_required(curl.easy_init());
    CURLM *multi = memory_required(curl.multi_init());
    struct curl_slist *headers = NULL;
    char detail[CURL_ERROR_SIZE] = "";
    long status = 0;
    for (const char *const *header = request->headers; header && *header; header++)
        headers = memory_required(curl.slist_append(headers, *header));
    describe(transfer, request, response);
    curl.easy_setopt(transfer, CURLOPT_HTTPHEADER, headers);
    curl.easy_setopt(transfer, CURLOPT_ERRORBUFFER, detail);
    curl.multi_add_handle(multi, transfer);
    Error *error = perform(multi, request, detail);
    curl.easy_getinfo(transfer, CURLINFO_RESPONSE_CODE, &status);
    response->status = (int)status;
    curl.multi_remove_handle(multi, transfer);
    curl.easy_cleanup(transfer);
    curl.multi_cleanup(multi);
    curl.slist_free_all(headers);
    return error;
}
