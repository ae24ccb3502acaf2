apiVersion: v2
name: dredge
description: Keeps Apache Iceberg and Delta Lake tables healthy
type: application
version: 0.1.0
appVersion: 0.1.0
kubeVersion: ">=1.25.0-0"
