#include "host/relay.h"

#include "host/real_parts.h"
#include "host/terminal.h"

#include <poll.h>
#include <string.h>
#include <sys/signalfd.h>
#include <unistd.h>

enum { OUTPUT_STEP = 16 << 10 };

typedef struct {
    int socket;
    int signals; // -1 unless it is for a terminal
    bool left;
} Relay;

static bool send_frame(const Relay *relay, FrameKind kind, const void *bytes, size_t size) {
    char frame[2 + UINT8_MAX] = {(char)kind, (char)size};
    memcpy(frame + 2, bytes, size);
    return !descriptor_write_all(relay->socket, (Bytes){frame, 2 + size});
}

static bool send_size(const Relay *relay) {
    ScreenSize size = terminal_size();
    uint16_t numbers[] = {htons((uint16_t)size.rows), htons((uint16_t)size.columns)};
    return send_frame(relay, FRAME_SIZE, numbers, sizeof numbers);
}

// Agents turn on kitty's or xterm's way of reporting keys, in which Ctrl-] is spelt out.
static const char *find_leaving_key(const char *keys, size_t size) {
    const char *const spellings[] = {(char[]){LEAVING_KEY, 0}, "\033[93;5u", "\033[27;5;93~"};
    const char *found = NULL;
    for (size_t i = 0; i < COUNT(spellings) && !found; i++)
        found = memmem(keys, size, spellings[i], strlen(spellings[i]));
    return found;
}

static bool pass_keys(Relay *relay) {
    char keys[UINT8_MAX];
    ssize_t size = read(STDIN_FILENO, keys, sizeof keys);
    if (size <= 0)
        return false;
    const char *leaving = find_leaving_key(keys, (size_t)size);
    relay->left = leaving;
    return send_frame(relay, FRAME_KEYS, keys, (size_t)(leaving ? leaving - keys : size)) &&
           !leaving;
}

static bool pass_bytes(int from, int to) {
    char bytes[OUTPUT_STEP];
    ssize_t size = read(from, bytes, sizeof bytes);
    return size > 0 && !real_host_print(to, (Bytes){bytes, (size_t)size});
}

static bool hear_signal(Relay *relay) {
    struct signalfd_siginfo signal = {0};
    relay->left = read(relay->signals, &signal, sizeof signal) < 0 || signal.ssi_signo != SIGWINCH;
    return !relay->left && send_size(relay);
}

static void relay_until_the_end(Relay *relay) {
    struct pollfd sources[] = {
        {relay->socket, POLLIN}, {STDIN_FILENO, POLLIN}, {relay->signals, POLLIN}};
    for (bool going = true; going;) {
        if (poll(sources, COUNT(sources), -1) < 0)
            continue;
        if (sources[0].revents)
            going = pass_bytes(relay->socket, STDOUT_FILENO);
        if (going && sources[1].revents)
            going = relay->signals < 0 ? pass_bytes(STDIN_FILENO, relay->socket) : pass_keys(relay);
        if (going && sources[2].revents)
            going = hear_signal(relay);
    }
    close(relay->socket);
}

static Error *open_relay(Relay *relay, const char *socket) {
    signal(SIGPIPE, SIG_IGN);
    *relay = (Relay){real_socket_connect(socket, 0), .signals = -1};
    return error_system(errno_of(relay->socket), "connect to %s", socket);
}

Error *relay_streams(const char *socket) {
    Relay relay;
    TRY(open_relay(&relay, socket));
    relay_until_the_end(&relay);
    return NULL;
}

static int catch_signals(void) {
    static const int numbers[] = {SIGWINCH, SIGINT, SIGTERM, SIGHUP};
    sigset_t caught;
    sigemptyset(&caught);
    for (size_t i = 0; i < COUNT(numbers); i++)
        sigaddset(&caught, numbers[i]);
    sigprocmask(SIG_BLOCK, &caught, NULL);
    return signalfd(-1, &caught, SFD_CLOEXEC);
}

Error *relay_terminal(const char *socket, bool *left) {
    Relay relay;
    TRY(open_relay(&relay, socket));
    Terminal terminal = terminal_save();
    struct termios raw = terminal.modes;
    cfmakeraw(&raw);
    tcsetattr(terminal.descriptor, TCSADRAIN, &raw);
    relay.signals = catch_signals();
    send_size(&relay);
    relay_until_the_end(&relay);
    terminal_restore(&terminal, true);
    close(relay.signals);
    close(terminal.descriptor);
    *left = relay.left;
    return NULL;
}
