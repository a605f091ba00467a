// Package kvtest holds the conformance suite that every back end of kv passes,
// and Faulty, a wrapper that makes a store fail as a real one can.
//
// It is for tests only, and knows no back end.
package kvtest
