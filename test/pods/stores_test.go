//go:build pods && probes

package pods

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/go-zookeeper/zk"
	"github.com/nats-io/nats.go"
	clientv3 "go.etcd.io/etcd/client/v3"

	"github.com/plimsoll-io/plimsoll/test/node"
)

func init() {
	preparations = append(preparations, func(ctx context.Context, bin string) error {
		root, err := node.DebianRoot(ctx, "dash", "nats-server", "libzookeeper-java", "libjetty9-java", "libjackson2-databind-java", "openjdk-17-jre-headless")
		if err != nil {
			return err
		}
		return os.Symlink(root, filepath.Join(bin, "debian-root"))
	})
}

// fromDebian starts five pods that run a shell script on Debian's files. They have no readiness probe, so they stay ready.
func (s space) fromDebian(name string, port int, script string) {
	s.Helper()
	root, err := filepath.EvalSymlinks(env.Bin("debian-root"))
	s.check(err)
	volumes, mounts := "{name: data, emptyDir: {}}", "{name: data, mountPath: /data}"
	for i, dir := range []string{"/bin", "/lib", "/lib64", "/usr", "/etc/java-17-openjdk"} {
		volumes += fmt.Sprintf(", {name: v%d, hostPath: {path: %q}}", i, root+dir)
		mounts += fmt.Sprintf(", {name: v%d, mountPath: %s, readOnly: true}", i, dir)
	}
	s.apply(`
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: %[1]s}
spec:
  replicas: 5
  podManagementPolicy: Parallel
  selector: {matchLabels: {app: %[1]s}}
  template:
    metadata: {labels: {app: %[1]s}}
    spec:
      terminationGracePeriodSeconds: 2
      volumes: [%[2]s]
      containers:
        - name: main
          image: %[3]q
          command: [/bin/dash, -c, %[4]q]
          volumeMounts: [%[5]s]
          ports: [{name: monitor, containerPort: %[6]d}]
          env: [{name: INDEX, valueFrom: {fieldRef: {fieldPath: "metadata.labels['apps.kubernetes.io/pod-index']"}}}]
`, name, volumes, node.IdleImage, script, mounts, port)
	s.awaitPods("app="+name, 5)
}

func (s space) etcdStore() store {
	db := s.etcdWith(5, 1000)
	return store{
		name: "etcd", drop: func(ordinal int) error { return db.remove(fmt.Sprint("etcd-", ordinal)) },
		put: func(key string) error {
			ctx, cancel := context.WithTimeout(s.Context(), 5*time.Second)
			defer cancel()
			_, err := db.client.Put(ctx, key, "")
			return err
		},
		keys: func() (keys []string, err error) {
			all, err := db.client.Get(s.Context(), "k", clientv3.WithPrefix())
			for i := 0; err == nil && i < len(all.Kvs); i++ {
				keys = append(keys, string(all.Kvs[i].Key))
			}
			return keys, err
		},
	}
}

func (s space) nats() store {
	prefix := s.memberServices("nats", 5, 4222, 6222)
	var routes []string
	for i := range 5 {
		routes = append(routes, fmt.Sprintf("nats://%s%d:6222", prefix, i))
	}
	s.fromDebian("nats", 8222, fmt.Sprintf(`echo "server_name: nats-$INDEX, http_port: 8222, jetstream {store_dir: /data}
		cluster {name: test, port: 6222, routes: [%s]}
		accounts {APP {jetstream: enabled, users: [{user: app, password: app}]}, SYS {users: [{user: sys, password: sys}]}}, system_account: SYS" > /data/conf
		exec /usr/sbin/nats-server -c /data/conf`, strings.Join(routes, ", ")))
	connect := func(user string) (conn *nats.Conn) {
		s.eventually(func() (err error) {
			conn, err = nats.Connect(s.pod("nats-0").Status.PodIP, nats.UserInfo(user, user), nats.MaxReconnects(-1))
			return err
		})
		s.Cleanup(conn.Close)
		return conn
	}
	system := connect("sys")
	stream, err := connect("app").JetStream()
	s.check(err)
	s.eventually(func() error {
		_, err := stream.AddStream(&nats.StreamConfig{Name: "keys", Subjects: []string{"keys.*"}, Replicas: 5})
		return err
	})
	return store{
		name: "nats",
		put:  func(key string) error { _, err := stream.Publish("keys."+key, nil); return err },
		keys: func() (keys []string, err error) {
			info, err := stream.StreamInfo("keys", &nats.StreamInfoRequest{SubjectsFilter: ">"})
			if err != nil {
				return nil, err
			}
			for subject := range info.State.Subjects {
				keys = append(keys, strings.TrimPrefix(subject, "keys."))
			}
			return keys, nil
		},
		drop: func(ordinal int) error {
			reply, err := system.Request("$JS.API.SERVER.REMOVE", fmt.Appendf(nil, `{"peer": "nats-%d"}`, ordinal), 5*time.Second)
			if err != nil {
				return err
			}
			return mentions(string(reply.Data), `"success":true`)
		},
	}
}

func (s space) zooKeeper() store {
	prefix := s.memberServices("zk", 5, 2888, 3888)
	config := "dataDir=/data\ntickTime=2000\ninitLimit=30\nsyncLimit=5\nreconfigEnabled=true\nskipACL=yes\nforceSync=no\nquorumListenOnAllIPs=true\n"
	for i := range 5 {
		config += fmt.Sprintf("server.%d=%s%[1]d:2888:3888;2181\n", i, prefix)
	}
	var jars []string
	for _, name := range strings.Fields("zookeeper zookeeper-jute slf4j-api slf4j-simple metrics-core snappy-java commons-io servlet-api " +
		"jetty9-server jetty9-servlet jetty9-security jetty9-http jetty9-io jetty9-util jetty9-util-ajax jackson-core jackson-databind jackson-annotations netty-all") {
		jars = append(jars, "/usr/share/java/"+name+".jar")
	}
	s.fromDebian("zk", 8080, fmt.Sprintf(`echo $INDEX > /data/myid; echo '%s' > /data/zoo.cfg
		for home in /usr/lib/jvm/java-17-openjdk-*; do export LD_LIBRARY_PATH=$home/lib; done
		exec $home/bin/java -Xmx96m -XX:+UseSerialGC -XX:TieredStopAtLevel=1 -Dzookeeper.jmx.log4j.disable=true -cp %s org.apache.zookeeper.server.quorum.QuorumPeerMain /data/zoo.cfg`,
		config, strings.Join(jars, ":")))
	conn, _, err := zk.Connect([]string{s.pod("zk-0").Status.PodIP}, 20*time.Second, zk.WithLogger(log.New(io.Discard, "", 0)))
	s.check(err)
	s.Cleanup(conn.Close)
	create := func(path string) error { _, err := conn.Create(path, nil, 0, zk.WorldACL(zk.PermAll)); return err }
	s.eventually(func() error {
		if err := create("/keys"); !errors.Is(err, zk.ErrNodeExists) {
			return err
		}
		return nil
	})
	return store{
		name: "zk",
		put:  func(key string) error { return create("/keys/" + key) },
		keys: func() ([]string, error) { keys, _, err := conn.Children("/keys"); return keys, err },
		drop: func(ordinal int) error {
			_, err := conn.IncrementalReconfig(nil, []string{fmt.Sprint(ordinal)}, -1)
			return err
		},
	}
}
