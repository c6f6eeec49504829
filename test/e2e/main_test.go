//go:build e2e

// Package e2e tests Plimsoll as it ships, on one real control plane.
//
// Most tests run in parallel, each in a namespace of its own. Those that restart or
// reconfigure Plimsoll do not call Parallel, so they run first, and put things back.
package e2e

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/go-logr/logr"
	"k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"
	ctrllog "sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/plimsoll-io/plimsoll/artifacts"
	"github.com/plimsoll-io/plimsoll/internal/model/ledger"
	"github.com/plimsoll-io/plimsoll/internal/model/records"
	autoscaling "github.com/plimsoll-io/plimsoll/pkg/apis/autoscaling/v1alpha1"
	plimsoll "github.com/plimsoll-io/plimsoll/pkg/apis/plimsoll/v1alpha1"
	"github.com/plimsoll-io/plimsoll/test/cluster"
	"github.com/plimsoll-io/plimsoll/test/collector"
)

var (
	env   *cluster.Cluster
	spans *collector.Collector
	admin client.WithWatch
	// system:masters skips authorization, so requests are made as one of these.
	asEditor, asHPA *rest.Config
	// interceptors holds a cluster.Interceptor for Plimsoll's calls in a namespace.
	interceptors sync.Map
)

const hpaUser = "system:serviceaccount:kube-system:horizontal-pod-autoscaler"

// The guard does not see this namespace, so that it can hold roles which the guard rejects.
const unguarded = "unguarded"

const values = `
  - {use: Owner, group: test.plimsoll.io, resource: products}
  - {use: Owner, group: flagger.app, kind: Canary, resource: canarys}
  - {use: Workload, group: test.plimsoll.io, version: v1, kind: Pool, resource: pools, replicasPath: .spec.size.wanted}
  - {use: Workload, group: test.plimsoll.io, version: v1, kind: Latecomer, resource: latecomers}
  - {use: Counts, group: test.plimsoll.io, version: v1, kind: Search, resource: searches}
  - {use: Counts, group: test.plimsoll.io, version: v1, kind: Lake, resource: lakes}
  - {use: Counts, group: test.plimsoll.io, version: v1, kind: Quorum, resource: quorums}
  - {use: Counts, group: test.plimsoll.io, version: v1, kind: Visitor, resource: visitors}
recoveryPeriod: 1s
guard: {excludedNamespaces: [` + unguarded + `], timeoutSeconds: 10}
extraArgs: [--leader-elect-lease-duration=15s]
`

var products = []string{"hbase", "hdfs", "kafka", "nifi", "opensearch", "superset", "trino", "zookeeper"}

func crd(group, version, kind, scope, subresources string) string {
	return fmt.Sprintf(`---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: %[4]ss.%[1]s}
spec:
  group: %[1]s
  names: {kind: %[3]s, plural: %[4]ss}
  scope: %[5]s
  versions:
    - {name: %[2]s, served: true, storage: true, subresources: {%[6]s}, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}
`, group, version, kind, strings.ToLower(kind), scope, subresources)
}

func testKind(kind, subresources string) string {
	return crd("test.plimsoll.io", "v1", kind, "Namespaced", subresources)
}

const plainScale = "scale: {specReplicasPath: .spec.replicas, statusReplicasPath: .status.replicas}"

func productKind(product string) string {
	return strings.ToUpper(product[:1]) + strings.Replace(product[1:], "search", "Search", 1) + "Cluster"
}

func TestMain(m *testing.M) {
	ctrllog.SetLogger(logr.Discard())
	dir, err := os.MkdirTemp("", "plimsoll-e2e-")
	if err == nil {
		err = start(context.Background(), dir)
	}
	code := 1
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
	} else {
		code = m.Run()
	}
	if env != nil {
		env.Stop()
	}
	// The guard outlives a panic, so a test may pass in spite of one.
	logs, _ := filepath.Glob(filepath.Join(dir, "plimsoll-*.log"))
	for _, path := range logs {
		log, _ := os.ReadFile(path)
		if line := firstPanic(string(log)); line != "" {
			fmt.Fprintf(os.Stderr, "There is a panic in %s:\n%s\n", path, line)
			code = 1
		}
	}
	if code == 0 {
		os.RemoveAll(dir)
	} else {
		fmt.Fprintln(os.Stderr, "The cluster's logs are in", dir)
	}
	os.Exit(code)
}

func start(ctx context.Context, dir string) (err error) {
	spans, err = collector.Start(ctx)
	if err := errors.Join(err, plimsoll.AddToScheme(scheme.Scheme), autoscaling.AddToScheme(scheme.Scheme), records.AddToScheme(scheme.Scheme), ledger.AddToScheme(scheme.Scheme)); err != nil {
		return err
	}
	entries, err := artifacts.Catalogue()
	if err != nil {
		return err
	}
	// The cluster has the kinds of Stackable's entries from the start, and TestStackableEntries adds their templates.
	kinds := "extraKinds:"
	for _, entry := range entries {
		for _, kind := range entry.Kinds {
			if line, _ := json.Marshal(kind); strings.HasPrefix(entry.Name, "stackable-") {
				kinds += "\n  - " + string(line)
			}
		}
	}
	crds := operatorKinds + crd("flagger.app", "v1beta1", "Canary", "Namespaced", "") + testKind("Product", "") + testKind("Stranger", plainScale) +
		testKind("Pool", "scale: {specReplicasPath: .spec.size.wanted, statusReplicasPath: .status.size, labelSelectorPath: .status.pods}")
	for _, product := range products {
		crds += crd(product+".stackable.tech", "v1alpha1", productKind(product), "Namespaced", "")
	}
	env, err = cluster.Start(ctx, cluster.Options{
		Dir: dir, KEDA: true, Intercept: true, CRDs: crds, Values: []string{kinds + values},
		Env: []string{"OTEL_EXPORTER_OTLP_ENDPOINT=" + spans.HTTP, "OTEL_BSP_SCHEDULE_DELAY=200"},
	})
	if err != nil {
		return err
	}
	for _, r := range env.Replicas {
		r.Intercept(route)
	}
	if admin, err = newAdmin(); err != nil {
		return err
	}
	asEditor, asHPA = env.User("editor"), env.User(hpaUser)
	if _, err = env.Run(ctx, "", "kubectl", "create", "namespace", unguarded); err != nil {
		return err
	}
	_, err = env.Run(ctx, "", "kubectl", "create", "clusterrolebinding", "editor", "--clusterrole=edit", "--user=editor")
	return err
}

func newAdmin() (client.WithWatch, error) { return client.NewWithWatch(env.Admin, client.Options{}) }

func route(w http.ResponseWriter, r *http.Request, apiserver http.Handler) {
	_, rest, _ := strings.Cut(r.URL.Path, "/namespaces/")
	namespace, _, _ := strings.Cut(rest, "/")
	switch r.URL.Path {
	case "/apis/test.plimsoll.io/v1/products":
		w = heldWriter{w, &ownerGate}
	case "/apis/plimsoll.io/v1alpha1/scalingroles":
		w = heldWriter{w, &roleGate}
	case "/apis/apps/v1/statefulsets":
		w = heldWriter{w, &workloadGate}
	}
	if f, ok := interceptors.Load(namespace); ok {
		f.(cluster.Interceptor)(w, r, apiserver)
	} else {
		apiserver.ServeHTTP(w, r)
	}
}

// A gate is locked while Plimsoll is to hear nothing from its watch on Products, roles or StatefulSets.
var ownerGate, roleGate, workloadGate sync.RWMutex

func holdOwners() (release func()) {
	ownerGate.Lock()
	return ownerGate.Unlock
}

type heldWriter struct {
	http.ResponseWriter
	gate *sync.RWMutex
}

func (w heldWriter) Unwrap() http.ResponseWriter { return w.ResponseWriter }

func (w heldWriter) Write(p []byte) (int, error) {
	w.gate.RLock()
	defer w.gate.RUnlock()
	return w.ResponseWriter.Write(p)
}
