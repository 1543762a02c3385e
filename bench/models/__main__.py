"""Lists the catalogue, or fills the cache: `python -m bench.models {list,export} [--set SET] [MODEL...]`."""

import argparse

from bench.models import cache, catalogue


def main() -> None:
    parser = argparse.ArgumentParser(
        prog="python -m bench.models", description="List or export the catalogue's models."
    )
    parser.add_argument("command", choices=["list", "export"])
    parser.add_argument("models", nargs="*", metavar="MODEL", help="default: list all, export the headline set")
    parser.add_argument("--set", dest="sets", action="append", default=[], choices=catalogue.SETS, help="add a set")
    parser.add_argument("--force", action="store_true", help="export again what is already cached")
    arguments = parser.parse_intermixed_args()
    try:
        recipes = catalogue.select(arguments.sets, arguments.models)
    except LookupError as error:
        parser.error(str(error))

    if arguments.command == "export":
        for recipe in recipes or catalogue.HEADLINE:
            print(cache.fetch(recipe, force=arguments.force), flush=True)
    else:
        for recipe in recipes or catalogue.RECIPES.values():
            state = "cached" if cache.cached_path(recipe).exists() else "-"
            print(f"{recipe.name:32}{state:8}{recipe.source}")


if __name__ == "__main__":
    main()
