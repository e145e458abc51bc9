//go:build integration

package gateway

// BuiltIn lets a test go through the built-in prices.
var BuiltIn = builtIn
