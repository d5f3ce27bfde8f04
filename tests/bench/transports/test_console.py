"""What of a console reaches its log."""

from hilbench._transports.console import ConsoleLog


def test_no_part_of_a_frame_is_logged_when_kernel_messages_land_in_it(tmp_path):
    log = ConsoleLog()
    with log.written_to(tmp_path / "console.log"):
        log.add(b"before\n#<secret[  1.5] one\r\nsecret[  1.6] two\r\nsecret\nafter\n")
    assert (tmp_path / "console.log").read_text() == "before\n[  1.5] one\n[  1.6] two\nafter\n"
