/* Every message between the host and the probe. The probe builds its tables from this file and the
 * host reads it
 * (_probe/messages.py), so each refuses a message that is not here or does not fit.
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
#ifndef STEP
#define STEP(name, function, fields)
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
REQUEST(
    "describe", board_describe, "",
    "machine:text kernel:text uid:number pid:number cores:number ram:number hwcap:number mounts:number")
REQUEST("read", board_read, "path:text", "content:bytes?")
REQUEST("executable", board_executable, "path:text", "is_executable:flag")
REQUEST("reseed", board_reseed, "seed:bytes date:number", "")
REQUEST("workdir", workdir_open, "candidates:text*", "path:text free:number in_memory:flag")
REQUEST("remove", workdir_remove, "path:text", "")
REQUEST("begin", file_begin, "mode:number", "")
REQUEST("append", file_append, "data:bytes", "")
REQUEST("pour", file_pour, "size:number", "")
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
REQUEST("poll", job_poll, "patience:number", "events:bytes running:flag")

/* The steps of a job. _probe/script.py says what each does. */
STEP("enter", step_enter, "folder:text timeout:number keep:number counts_instructions:flag")
STEP("untraced", step_untraced, "")
STEP("be-patient", waiting_be_patient, "")
STEP("notice-escape", step_notice_escape, "")
STEP("ready-pattern", streams_set_ready, "wanted:text exception:text?")
STEP("ignore-pattern", streams_set_ignore, "wanted:text exception:text?")
STEP("expect-file", endpoints_expect_file, "path:text")
STEP("expect-socket", endpoints_expect_socket, "path_or_port:text")
STEP("use-terminal", streams_use_terminal, "")
STEP("use-serial", streams_use_serial, "link:text")
STEP("use-socket", streams_use_socket, "")
STEP("use-lengths", streams_use_lengths, "")
STEP("measure-memory", memory_enable, "in_detail:flag halt_at_ready:flag")
STEP("measure-time", timing_enable, "")
STEP("follow-files", holdings_follow_files, "list_them:flag")
STEP("follow-effects", effects_enable, "")
STEP("evict", fault_evict, "required:flag paths:text*")
STEP("tmpfs", fault_tmpfs, "folder:text full:flag")
STEP("truncate", fault_truncate, "path:text")
STEP("corrupt", fault_corrupt, "path:text seed:number count:number")
STEP("bad-block", fault_bad_block,
     "image:text path:text offset:number image_offset:number armed:flag")
STEP("strict-alignment", fault_strict_alignment, "")
STEP("cap", cap_make, "size:number")
STEP("watch-file", exposure_watch_file, "path:text")
STEP("watch-input", exposure_watch_input, "")
STEP("watch-folder", exposure_watch_folder, "path:text")
STEP("cut-when-mapped", exposure_cut_when_mapped, "size:number")
STEP("strike", exposure_strike, "offset:number")
STEP("spawn", step_spawn, "argv:texts environment:texts")
STEP("run", step_run, "argv:texts environment:texts stdin:bytes exit_codes:bytes")
STEP("feed", step_feed, "stdin:bytes")
STEP("ready", step_ready, "")
STEP("listening", step_listening, "")
STEP("settle", step_settle, "")
STEP("await-listener", step_await_listener, "")
STEP("ask", step_ask, "request:bytes")
STEP("soak", step_soak,
     "count:number duration:number interval:number windows:number requests:bytes*")
STEP("sample", step_sample, "")
STEP("activity", step_activity, "")
STEP("alive", step_alive, "")
STEP("wait", step_wait, "")
STEP("linger", ending_linger, "quiet:number longest:number")
STEP("stop", ending_stop, "after_input:number after_signal:number")

/* What a job reports. _probe/trace.py says what each means. A figure that the kernel cannot give is
 * -1. */
EVENT("start", "time:number")
EVENT("ready", "time:number cpu:number queued:number stalled:number turns:number")
EVENT("reply", "asked:number answered:number text:bytes stderr:bytes"
               " cpu:number queued:number stalled:number turns:number")
EVENT("overlong", "")
EVENT("stray", "text:bytes is_farewell:flag")
EVENT("late", "is_listening:flag")
EVENT("slowed", "")
EVENT("swarm", "")
EVENT("beat", "")
EVENT("alive", "")
EVENT("soaked", "")
EVENT("exit", "time:number status:number cpu:number queued:number stalled:number turns:number")
EVENT("stopped", "signal:number")
EVENT(
    "crash",
    "is_sure:flag signal:number has_code:flag code:number address:number in_child:flag in_thread:flag"
    " handler_exit_code:number stdout:number stderr:number channel:number"
    " mapping:text offset:number file_size:number is_full:flag")
EVENT("oom", "")
EVENT("unexplained-kill", "")
EVENT("kernel", "line:bytes")
EVENT("output", "stream:text total:number at_request:number head:bytes tail:bytes")
EVENT("banner", "lines:number")
EVENT(
    "tracing",
    "stops:number held:number held_alone:number ignored_signals:number uses_ptrace:flag escaped:flag")
EVENT("effects", "inside:flag outside:flag")
EVENT("conditions",
      "others:number steal:number is_parallel:flag millidegrees:number is_cooling:flag"
      " allowed_khz:number top_khz:number")
EVENT("coarse-count", "")
EVENT("sample",
      "time:number rss:number pss:number anonymous:number shared:number swapped:number source:text")
EVENT("peak",
      "time:number rss:number pss:number anonymous:number shared:number swapped:number source:text")
EVENT("resources", "descriptors:number tasks:number address_space:number disk:number")
EVENT("activity", "minor_faults:number major_faults:number allocation_calls:number")
EVENT("pool", "name:text size:number resident:number")
EVENT("pools", "source:text")
EVENT("mapping", "name:text access:text size:number rss:number pss:number anonymous:number")
EVENT("timeline", "time:number rss:number anonymous:number")
EVENT("wrote", "path:text")
EVENT("armed", "")
EVENT("cached", "")
EVENT("read", "start:number end:number after_strike:flag")
EVENT("read-input", "")
EVENT("mapped", "")
EVENT("touched", "after_strike:flag")
EVENT("struck", "is_mapped:flag is_copied:flag")
EVENT("room-used", "size:number")
EVENT("unable", "reason:text")
EVENT("error", "reason:text")
EVENT("end", "")

#undef REQUEST
#undef STEP
#undef EVENT
