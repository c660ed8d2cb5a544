#!/usr/bin/env node
// `kubectl oomlab` starts this file. `commandName` recognises the file's name, also when a package manager starts it through a shim.
import "./main.ts";
