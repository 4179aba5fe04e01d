from shoal.cli.terminal import say


def test_users_text_cannot_drive_the_terminal(capsys):
    say("größe\t\x1b]0;title\x07\r\x9b2J\u202e\nnext")
    assert capsys.readouterr().out == "größe\t\\x1b]0;title\\x07\\r\\x9b2J\\u202e\nnext\n"
