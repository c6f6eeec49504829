apiVersion: v2
name: shop
description: A stand-in for a database's chart that Plimsoll knows nothing about
version: 1.0.0
