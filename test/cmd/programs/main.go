// Command programs finds or builds the named programs, and prints their paths.
package main

import (
	"flag"
	"fmt"
	"os"

	"github.com/backflow-dev/backflow/test/bed"
)

func main() {
	pinned := flag.Bool("pinned", false, "ignore KUBEBUILDER_ASSETS and PATH")
	flag.Parse()
	find := bed.Program
	if *pinned {
		find = bed.Pinned
	}
	code := 0
	for _, name := range flag.Args() {
		path, err := find(name)
		if err != nil {
			fmt.Fprintln(os.Stderr, err)
			code = 1
			continue
		}
		fmt.Println(path)
	}
	os.Exit(code)
}
