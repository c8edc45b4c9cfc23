#!/bin/bash
# claims.sh ROWS SEED: prints an invented table of motor insurance policies. The claim rate falls
# with age, is higher in the city and for sports cars, and does not depend on colour.
awk -v rows="$1" -v state="$2" '
function uniform() { state = state * 48271 % 2147483647; return state / 2147483647 }
function pick(count) { return 1 + int(count * uniform()) }
BEGIN {
    split("city coast hills plains", regions)
    split("hatchback saloon sports van", vehicles)
    split("black blue red silver white", colours)
    print "policy,age,region,vehicle,colour,years,claims"
    for (row = 1; row <= rows; row++) {
        age = 17 + pick(60); region = pick(4); vehicle = pick(4); colour = pick(5)
        years = pick(12) / 4
        mean = years * exp(-1 - 0.02 * age + 0.4 * (region == 1) + 0.7 * (vehicle == 3))
        claims = 0
        for (product = uniform(); product > exp(-mean); product *= uniform()) claims++
        printf "P%d,%d,%s,%s,%s,%s,%d\n", row, age, regions[region], vehicles[vehicle],
            colours[colour], years, claims
    }
}'
