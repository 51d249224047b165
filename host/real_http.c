// HTTP through libcurl, which takes milliseconds to load and so is loaded on first use.
//
// A request goes on in slices, between which the caller may give it up. It fails for a name that
// does not resolve, a refused connection, a bad certificate or a body that is too large; any
// status is a success. Redirects are not followed, so a header never reaches another host.
#include "base/text.h"
#include "host/library.h"
#include "host/real_parts.h"

#define CURL_DISABLE_TYPECHECK
#include <curl/curl.h>
#include <string.h>

enum { SLICE = 20, LARGEST_BODY = 64 << 20 };

// clang-format off
#define CURL_FUNCTIONS(X) \
    X(curl_, easy_init) X(curl_, easy_setopt) X(curl_, easy_getinfo) X(curl_, easy_strerror) \
    X(curl_, easy_cleanup) X(curl_, multi_init) X(curl_, multi_add_handle) X(curl_, multi_perform) \
    X(curl_, multi_poll) X(curl_, multi_info_read) X(curl_, multi_remove_handle) \
    X(curl_, multi_cleanup) X(curl_, slist_append) X(curl_, slist_free_all)
// clang-format on

static struct { CURL_FUNCTIONS(LIBRARY_MEMBER) } curl;

static size_t receive(char *bytes, size_t one, size_t size, void *buffer) {
    if (((Buffer *)buffer)->size + size > LARGEST_BODY)
        return 0;
    buffer_add(buffer, bytes, size);
    return size;
}

static bool is_local(const char *url) {
    const char *name = strstr(url, "://") + strlen("://");
    size_t size = strspn(name, TEXT_DIGITS ".");
    if (text_starts(name, "localhost"))
        size = strlen("localhost");
    else if (text_starts(name, "[::1]"))
        size = strlen("[::1]");
    else if (!text_starts(name, "127."))
        return false;
    return strchr(":/?", name[size]);
}

static void set_if_given(CURL *transfer, CURLoption option, const char *text) {
    if (text)
        curl.easy_setopt(transfer, option, text);
}

static void describe_access(CURL *transfer, const HttpAccess *access) {
    set_if_given(transfer, CURLOPT_UNIX_SOCKET_PATH, access->socket);
    set_if_given(transfer, CURLOPT_USERPWD, access->login);
    set_if_given(transfer, CURLOPT_CAINFO, access->authority_file);
    set_if_given(transfer, CURLOPT_CAPATH, access->authority_folder);
    set_if_given(transfer, CURLOPT_SSLCERT, access->certificate);
    set_if_given(transfer, CURLOPT_SSLKEY, access->key);
    curl.easy_setopt(transfer, CURLOPT_SSL_VERIFYPEER, (long)!access->trusts_anybody);
    curl.easy_setopt(transfer, CURLOPT_SSL_VERIFYHOST, access->trusts_anybody ? 0L : 2L);
}

static void describe(CURL *transfer, const HttpRequest *request, HttpResponse *response) {
    curl.easy_setopt(transfer, CURLOPT_URL, request->url);
    curl.easy_setopt(transfer, CURLOPT_NOSIGNAL, 1L);
    curl.easy_setopt(transfer, CURLOPT_USERAGENT, "plugrun/" PLUGRUN_VERSION);
    curl.easy_setopt(transfer, CURLOPT_ACCEPT_ENCODING, "");
    describe_access(transfer, &request->access);
    if (is_local(request->url) || request->access.detour) // a proxy could not reach it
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
    TRY(LIBRARY_LOAD("libcurl.so.4", "libcurl4", CURL_FUNCTIONS, &curl));
    CURL *transfer = memory_required(curl.easy_init());
    CURLM *multi = memory_required(curl.multi_init());
    struct curl_slist *headers = NULL,
                      *detours = request->access.detour
                                     ? curl.slist_append(NULL, request->access.detour)
                                     : NULL;
    char detail[CURL_ERROR_SIZE] = "";
    long status = 0;
    for (const char *const *header = request->headers; header && *header; header++)
        headers = memory_required(curl.slist_append(headers, *header));
    describe(transfer, request, response);
    curl.easy_setopt(transfer, CURLOPT_HTTPHEADER, headers);
    curl.easy_setopt(transfer, CURLOPT_CONNECT_TO, detours);
    curl.easy_setopt(transfer, CURLOPT_ERRORBUFFER, detail);
    curl.multi_add_handle(multi, transfer);
    Error *error = perform(multi, request, detail);
    curl.easy_getinfo(transfer, CURLINFO_RESPONSE_CODE, &status);
    response->status = (int)status;
    curl.multi_remove_handle(multi, transfer);
    curl.easy_cleanup(transfer);
    curl.multi_cleanup(multi);
    curl.slist_free_all(headers);
    curl.slist_free_all(detours);
    return error;
}
