package cluster

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
)

const kedaIdentity = `
apiVersion: v1
kind: Namespace
metadata: {name: keda}
---
apiVersion: v1
kind: ServiceAccount
metadata: {namespace: keda, name: keda-operator}
`

const kedaBinding = `
---
apiVersion: rbac.authorization.k8s.io/v1
kind: %[1]sBinding
metadata: {namespace: %[2]s, name: "keda:%[3]s"}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: %[1]s, name: "%[3]s"}
subjects: [{kind: ServiceAccount, namespace: keda, name: keda-operator}]
`

// StartKEDA installs KEDA with its own CRDs and RBAC, and runs its operator and its adapter.
func (c *Cluster) StartKEDA(ctx context.Context) error {
	fmt.Fprintln(c.Progress, "Starting KEDA")
	module, err := download(ctx, "keda", kedaModule)
	if err != nil {
		return err
	}
	if err := c.Apply(ctx, kedaIdentity+
		fmt.Sprintf(kedaBinding, "ClusterRole", "keda", "keda-operator")+fmt.Sprintf(kedaBinding, "Role", "keda", "keda-operator")+
		fmt.Sprintf(kedaBinding, "ClusterRole", "keda", "system:auth-delegator")+
		fmt.Sprintf(kedaBinding, "Role", "kube-system", "extension-apiserver-authentication-reader")); err != nil {
		return err
	}
	if _, err := c.Run(ctx, "", "kubectl", "apply", "--server-side", "--validate=false",
		"-f", filepath.Join(module.Dir, "config", "crd", "bases"), "-f", filepath.Join(module.Dir, "config", "rbac", "role.yaml")); err != nil {
		return err
	}
	config, err := c.ServiceAccount(ctx, "keda", "keda-operator")
	if err != nil {
		return err
	}
	kubeconfig, certs, service := c.path("pki", "keda.kubeconfig"), c.path("pki", "keda"), address(freePort())
	if err := errors.Join(writeKubeconfig(config, kubeconfig), c.ca.writeDir(certs, "keda-adapter.keda.svc"), c.awaitGroup(ctx, "keda.sh/v1alpha1", nil)); err != nil {
		return err
	}
	env := []string{"KUBECONFIG=" + kubeconfig, "WATCH_NAMESPACE=", "KEDA_CLUSTER_OBJECT_NAMESPACE=keda", "POD_NAMESPACE=keda"}
	operator, err := c.spawn("keda-operator", c.Bin("keda-operator"), env, "--cert-dir="+certs, "--metrics-service-bind-address="+service,
		"--metrics-bind-address=0", "--health-probe-bind-address=0", "--kube-api-qps=500", "--kube-api-burst=500")
	if err != nil {
		return err
	}
	adapter, err := c.spawn("keda-adapter", c.Bin("keda-adapter"), env, "--cert-dir="+certs, "--metrics-service-address="+service,
		"--bind-address="+loopback, fmt.Sprint("--secure-port=", c.kedaPort), fmt.Sprint("--port=", freePort()),
		"--tls-cert-file="+certs+"/tls.crt", "--tls-private-key-file="+certs+"/tls.key",
		"--lister-kubeconfig="+kubeconfig, "--authentication-kubeconfig="+kubeconfig, "--authorization-kubeconfig="+kubeconfig)
	if err != nil {
		return err
	}
	c.keda = []*Process{operator, adapter}
	if err := c.aggregate(ctx, "external.metrics.k8s.io", "v1beta1", "keda", "keda-adapter", c.kedaPort); err != nil {
		return err
	}
	return c.awaitGroup(ctx, "external.metrics.k8s.io/v1beta1", adapter)
}

// RemoveKEDA ends KEDA and deletes the ScaledObject kind. No ScaledObject may hold a finalizer.
func (c *Cluster) RemoveKEDA(ctx context.Context) error {
	for _, p := range c.keda {
		p.Kill()
	}
	_, err := c.Run(ctx, "", "kubectl", "delete", "apiservice/v1beta1.external.metrics.k8s.io", "crd/scaledobjects.keda.sh")
	return err
}
