/* The host's requests and the probe's events. The probe builds its table of requests from this file
 * and the host reads it (_probe/messages.py), so each refuses a message that is not here or does
 * not fit. The steps of a job are declared where they are implemented; see step.h.
 *
 * A message is its name and then one word for each field, which is given as name:type.
 *
 *   number  a decimal integer of 64 bits. Times are in nanoseconds, and sizes in bytes
 *   flag    0 or 1
 *   text    bytes with no NUL
 *   texts   a list of texts, in one word
 *   bytes   anything
 *
 * The last field may end in ?, for at most one word, or in *, for any number. */

#ifndef REQUEST
#define REQUEST(name, function, fields, reply)
#endif
#ifndef EVENT
#define EVENT(name, fields)
#endif

/* Opens a session. The answer is the probe's version. */
#define GREETING_FIELDS "version:number lease:number fragment_size:number owner:text"

/* The host's requests. A reply is "ok" and its fields, or "error" and a text. */
REQUEST("ping", ping, "words:bytes*", "words:bytes*")
REQUEST("reset", reset, "", "")
REQUEST("quit", quit, "", "")
REQUEST("describe", board_describe, "",
        "machine:text kernel:text uid:number pid:number cores:number ram:number"
        " hwcap:number mounts:number")
REQUEST("read", board_read, "path:text", "content:bytes?")
REQUEST("executable", board_executable, "path:text", "is_executable:flag")
REQUEST("reseed", board_reseed, "seed:bytes date:number", "")
REQUEST("simulate", clock_simulate, "", "")
REQUEST("workdir", workdir_open, "candidates:text*", "path:text free:number in_memory:flag")
REQUEST("lasting-workdir", workdir_open_lasting, "parent:text resume:flag",
        "path:text free:number in_memory:flag")
REQUEST("drop-lasting", workdir_drop_lasting, "parent:text", "")
REQUEST("remove", workdir_remove, "path:text", "")
REQUEST("begin", file_begin, "mode:number", "")
REQUEST("append", file_append, "data:bytes", "")
REQUEST("append-raw", file_append_raw, "size:number", "")
REQUEST("window", ram_window_open, "key:bytes", "")
REQUEST("append-window", file_append_window, "size:number", "")
REQUEST("digest", file_digest, "", "sha256:text")
REQUEST("commit", file_commit, "sha256:text path:text links:text*", "")
REQUEST("copy", file_copy, "source:text path:text mode:number", "")
REQUEST("mkdir", file_make_folder, "path:text", "")
REQUEST("cache", cache_open, "capacity:number", "")
REQUEST("keep", cache_keep, "sha256:text", "")
REQUEST("recall", cache_recall, "sha256:text", "found:flag")
REQUEST("hold", lock_hold, "name:text", "held:flag")
REQUEST("dismiss", lock_dismiss, "pid:number", "")
REQUEST("terminal", terminal_open, "kind:text", "")
REQUEST("type", terminal_type, "columns:number rows:number keys:bytes",
        "taken:number shown:bytes exit_code:number?")
REQUEST("start", job_start, "patience:number steps:bytes*", "events:bytes running:flag")
REQUEST("open", job_open, "counts_instructions:flag", "job:number")
REQUEST("resume", job_resume, "job:number patience:number steps:bytes*",
        "events:bytes running:flag")
REQUEST("poll", job_poll, "job:number patience:number", "events:bytes running:flag")

/* What a job reports. _probe/trace.py says what each means. A figure that is not known is -1. */
EVENT("start", "time:number")
EVENT("ready", "time:number cpu:number queued:number stalled:number turns:number")
EVENT("reply", "number:number asked:number first_byte:number first_of_text:number answered:number"
               " longest_gap:number status:number is_error:flag is_binary:flag data:bytes"
               " stderr:bytes"
               " cpu:number queued:number stalled:number turns:number")
EVENT("overlong", "")
EVENT("transcript", "has_gap:flag stdout:bytes stderr:bytes channel:bytes")
EVENT("bad-reply", "problem:text")
EVENT("unanswered", "number:number has_begun:flag was_closed:flag text:bytes")
EVENT("resent", "")
EVENT("mid-reply", "")
EVENT("stray", "text:bytes is_farewell:flag")
EVENT("late", "is_listening:flag")
EVENT("slowed", "")
EVENT("long-wait", "start:number end:number timeout:number excused:number was_slowed:flag"
                   " gave_up:flag")
EVENT("too-many-tasks", "")
EVENT("beat", "")
EVENT("paused", "time:number held:number is_over:flag signalled:number ended:number status:number")
EVENT("alive", "")
EVENT("soaked", "")
EVENT("exit", "time:number status:number cpu:number queued:number stalled:number turns:number")
EVENT("stopped", "signal:number start:number end:number")
EVENT("crash", "is_sure:flag signal:number has_code:flag code:number address:number"
               " in_child:flag in_thread:flag handler_exit_code:number stdout:number stderr:number"
               " channel:number mapping:text offset:number file_size:number is_full:flag")
EVENT("snapshot", "purpose:text process:number maps:bytes auxv:bytes")
EVENT("thread", "tid:number name:text state:text call:text descriptor:text registers:bytes"
                " float_registers:bytes")
EVENT("memory", "address:number data:bytes")
EVENT("snapshot-limit", "problem:text")
EVENT("oom", "")
EVENT("unexplained-kill", "")
EVENT("kernel", "line:bytes")
EVENT("output", "stream:text total:number at_request:number head:bytes tail:bytes")
EVENT("banner", "lines:number")
EVENT("tracing", "stops:number held:number held_alone:number ignored_signals:number"
                 " uses_ptrace:flag escaped:flag")
EVENT("effects", "inside:flag outside:flag")
EVENT("conditions",
      "others:number steal:number is_parallel:flag millidegrees:number is_cooling:flag"
      " allowed_khz:number top_khz:number")
EVENT("coarse-count", "")
EVENT("sample",
      "time:number rss:number pss:number anonymous:number shared:number swapped:number source:text")
EVENT("peak",
      "time:number rss:number pss:number anonymous:number shared:number swapped:number source:text")
EVENT("memory-doubt", "repeated:number lag:number file_lag:number")
EVENT("resources", "descriptors:number tasks:number address_space:number disk:number")
EVENT("activity", "minor_faults:number major_faults:number allocation_calls:number")
EVENT("pool", "name:text size:number resident:number")
EVENT("pools", "source:text")
EVENT("mapping", "name:text access:text size:number rss:number pss:number anonymous:number")
EVENT("timeline", "time:number rss:number anonymous:number")
EVENT("wrote", "path:text")
EVENT("file-data", "data:bytes")
EVENT("file", "is_output:flag path:text name:bytes type:text size:number digest:text"
              " is_sent:flag is_old:flag problem:text")
EVENT("fetched", "")
EVENT("idle", "elapsed:number spinners:number cpu:number queued:number unseen:number"
              " runnable:number uncounted:number start:number")
EVENT("shutdown",
      "elapsed:number needed_kill:flag cpu:number queued:number stalled:number turns:number")
EVENT("written", "path:text size:number doubtful:number")
EVENT("writes-unknown", "reason:text")
EVENT("sampling", "")
EVENT("sampled-exec", "process:number name:bytes")
EVENT("sampled-fork", "process:number parent:number")
EVENT("sampled-mapping", "process:number start:number size:number offset:number path:bytes")
EVENT("sampled-places", "places:bytes")
EVENT("sampled-stack", "process:number address:number in_kernel:flag weight:number registers:bytes"
                       " size:number chunks:bytes")
EVENT("sampled", "sees_kernel:flag lost:number throttles:number size:number is_cut_short:flag")
EVENT("not-sampled", "errno:number")
EVENT("page-sum", "sum:number")
EVENT("listener", "protocol:text address:text port:number is_reachable:flag heard:bytes*")
EVENT("checkpoint", "name:text time:number is_running:flag stdout:number stderr:number")
EVENT("armed", "")
EVENT("cached", "")
EVENT("read", "start:number end:number after_strike:flag")
EVENT("read-input", "")
EVENT("mapped", "")
EVENT("touched", "after_strike:flag")
EVENT("struck", "is_mapped:flag is_copied:flag")
EVENT("room-used", "size:number")
EVENT("folder", "path:text working_directory:text size:number file_system:number")
EVENT("mount", "point:text is_read_only:flag")
EVENT("disk-mark", "index_size:number answered:number is_settled:flag")
EVENT("disk-file", "path:text")
EVENT("left-in-ram", "path:text")
EVENT("lacks", "feature:text")
EVENT("unable", "reason:text")
EVENT("unable-without", "feature:text")
EVENT("error", "reason:text")
EVENT("end", "")

#undef REQUEST
#undef EVENT
