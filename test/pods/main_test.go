//go:build pods

// Package pods tests what only pods can show, with the chart installed on a real node.
//
// The tests share one installation. Each starts with begin, which installs the chart if need be and
// waits until it is at rest, so any of them can run alone. One that leaves the installation and the
// node undisturbed starts with parallel instead.
package pods

import (
	"context"
	"fmt"
	"os"
	"testing"

	"github.com/plimsoll-io/plimsoll/test/cluster"
	"github.com/plimsoll-io/plimsoll/test/image"
	"github.com/plimsoll-io/plimsoll/test/node"
)

var env *node.Node

const serverImage = "plimsoll:test"

// preparations put what the tests need into the node's bin.
var preparations = []func(ctx context.Context, bin string) error{buildOperator}

func prepare(ctx context.Context, bin string) error {
	for _, step := range preparations {
		if err := step(ctx, bin); err != nil {
			return err
		}
	}
	return nil
}

func TestMain(m *testing.M) {
	crds, err := operatorCRDs(context.Background())
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	os.Exit(node.Run(node.Options{KEDA: true, CRDs: crds + "\n---" + cluster.SearchCRD, Prepare: prepare}, func(n *node.Node) int {
		env = n
		server, err := image.Plimsoll(n.Bin("apiserver"))
		if err == nil {
			err = n.Load(context.Background(), serverImage, server)
		}
		if err != nil {
			fmt.Fprintln(os.Stderr, err)
			return 1
		}
		return m.Run()
	}))
}
