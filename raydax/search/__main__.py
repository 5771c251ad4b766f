from raydax.cli.search import main

if __name__ == "__main__":
    main()
