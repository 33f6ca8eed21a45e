from benchmarks.harness import main

main("benchmarks.speed")
