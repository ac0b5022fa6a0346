from geogenius.cli import main

main()
