// Package contract holds the tests that every text provider must pass.
package contract
