// Package live holds the tests in which real MCP clients talk to a failing
// server through real recorders, and the recordings are diagnosed.
package live
