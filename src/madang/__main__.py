from madang._cli.main import run

run()
