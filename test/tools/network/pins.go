// Package network pins the backends whose CRDs and controller the tests use.
package network

// The import keeps Cilium in go.mod; only its files are read.
import _ "github.com/cilium/cilium/pkg/shortener"
