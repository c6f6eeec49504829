// Command flux-apply applies the manifests on its standard input with Flux's own ssa package, as
// kustomize-controller does. For each it prints what Flux's drift detection found beforehand, and
// what the apply then did.
package main

import (
	"context"
	"fmt"
	"log"
	"os"

	"github.com/fluxcd/pkg/ssa"
	"github.com/fluxcd/pkg/ssa/utils"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/config"
)

func main() {
	if err := run(context.Background(), os.Args[1]); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context, namespace string) error {
	objects, err := utils.ReadObjects(os.Stdin)
	if err != nil {
		return err
	}
	kube, err := client.New(config.GetConfigOrDie(), client.Options{})
	if err != nil {
		return err
	}
	manager := ssa.NewResourceManager(kube, nil, ssa.Owner{Field: "kustomize-controller", Group: "kustomize.toolkit.fluxcd.io"})
	drifts := map[string]ssa.Action{}
	for _, object := range objects {
		object.SetNamespace(namespace)
		// An object that cannot be applied has no drift to show, and the apply says why.
		if drift, _, _, err := manager.Diff(ctx, object, ssa.DefaultDiffOptions()); err == nil {
			drifts[drift.Subject] = drift.Action
		}
	}
	applied, err := manager.ApplyAllStaged(ctx, objects, ssa.DefaultApplyOptions())
	if err != nil {
		return err
	}
	for _, entry := range applied.Entries {
		fmt.Println(entry.ObjMetadata.GroupKind.Kind, drifts[entry.Subject], entry.Action)
	}
	return nil
}
