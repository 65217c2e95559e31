#!/bin/sh
sort fruit.txt >sorted.txt
echo "sorted on $GW_HOSTNAME"
