from pyminer.cli import main

if __name__ == "__main__":
    main()
