from benchmarks.harness import main

main("benchmarks.verification")
