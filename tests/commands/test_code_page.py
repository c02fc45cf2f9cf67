from projects import run


def test_a_name_outside_the_code_page_does_not_stop_a_command(tmp_path):
    said = run("callbox", "init", "M\u0101ui", cwd=tmp_path, env={"PYTHONIOENCODING": "cp1252"})
    assert r"M\u0101ui" in said and (tmp_path / "M\u0101ui/params.yaml").exists()
