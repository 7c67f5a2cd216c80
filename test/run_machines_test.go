package test

import (
	"fmt"
	"os"
	"strings"
	"testing"
)

func TestRunShowsTheCertificatesThatVariablesName(t *testing.T) {
	each(t, func(w *world) {
		w.Setenv("SSL_CERT_FILE", w.put(w.home+"/certs/company.pem", "public"))
		w.Setenv("CURL_CA_BUNDLE", w.put(w.home+"/certs/both.pem", "-----BEGIN PRIVATE KEY-----"))
		w.Setenv("SSL_CERT_DIR", "/etc/ssl/certs:"+w.home+"/trusted")
		w.put(w.home+"/certs/client.pem", secret)
		w.put(w.home+"/trusted/root.crt", "public")
		w.put(w.home+"/trusted/key.pem", "-----BEGIN EC PRIVATE KEY-----")
		w.put(w.home+"/trusted/notes", secret)
		w.must(os.Symlink("root.crt", w.home+"/trusted/0123abcd.0"))
		w.put(w.home+"/.gradle/jdks/21/release", "")
		done := w.confined(w.src, tryReading("~/certs/{company,both,client}.pem ~/trusted/{0123abcd.0,root.crt,key.pem,notes} ~/.gradle/jdks/21/release"), "--deny", "*.pem")
		w.prints(done, "~/certs/company.pem", "~/trusted/0123abcd.0", "~/trusted/root.crt", "~/.gradle/jdks/21/release")
		w.contains(done.stderr, "both.pem", "holds a private key")
	})
}

func TestRunFollowsTheSystemsLinksOutOfItsFolders(t *testing.T) {
	each(t, func(w *world) {
		w.put(w.tmp+"/lib/ca-certificates/pem/root.pem", "public")
		w.put(w.tmp+"/lib/app/data", secret)
		w.put(w.tmp+"/run/app/data", secret)
		w.sh(w.tmp, "mkdir ssl; ln -s ../../var/lib/ca-certificates/pem ssl/certs; ln -s /usr run/profile")
		w.bind(w.tmp+"/lib", "/var/lib")
		w.bind(w.tmp+"/ssl", "/etc/ssl")
		w.bind(w.tmp+"/run", "/run")
		w.Setenv("PATH", "/run/profile/bin:"+os.Getenv("PATH"))
		done := w.confined(w.src, tryReading("/etc/ssl/certs/root.pem /var/lib/app/data /run/profile/bin/cat /run/app/data"))
		w.prints(done, "/etc/ssl/certs/root.pem", "/run/profile/bin/cat")
	})
}

func TestRunKnowsAnAccountThatIsNotInThePasswordFile(t *testing.T) {
	asUser(t, func(w *world) {
		w.privileged("true")
		_, others, _ := strings.Cut(w.read("/etc/passwd"), "\n")
		w.put(w.tmp+"/passwd", others)
		w.Setenv("USER", "roamer")
		w.prints(w.confined(w.src, "id -un; echo ~roamer; id -u root"), "roamer", w.home, "0")

		getent := w.put(w.tmp+"/bin/getent", fmt.Sprintf("#!/bin/sh\necho listed:hash:$2:%d::/:/bin/sh\n", os.Getgid()))
		w.must(os.Chmod(getent, 0o755))
		w.Setenv("PATH", w.tmp+"/bin:"+os.Getenv("PATH"))
		w.prints(w.confined(w.src, "id -un; grep -c hash /etc/passwd"), "listed", "0")

		w.must(os.Rename(getent, w.src+"/getent"))
		w.Setenv("PATH", w.src+":"+os.Getenv("PATH"))
		w.prints(w.confined(w.src, "id -un"), "roamer")
	})
}

func TestRunWhateverProcDoesWithAccessTimes(t *testing.T) {
	each(t, func(w *world) {
		for _, options := range []string{"noatime", "strictatime,nodiratime"} {
			w.privileged("mount", "-o", "remount,bind,"+options, "/proc")
			w.prints(w.confined(w.src, "cat /proc/self/comm"), "cat")
		}
	})
}

func TestRunShowsADeviceWhenAsked(t *testing.T) {
	each(t, func(w *world) {
		w.privileged("sh", "-ec", `cd "$0"; mkdir devices; mount -t tmpfs -o mode=755 tmpfs devices; cd devices; mkdir dri serial
			cp -a /dev/null /dev/zero /dev/full /dev/random /dev/urandom /dev/tty /dev/fuse .
			for name in ttyUSB0 nvidia0 dri/renderD128 dri/card0; do cp -a zero $name; done
			ln -s ../ttyUSB0 serial/board; mount --bind . /dev`, w.tmp)
		script := `for f in /dev/{ttyUSB0,serial/board,nvidia0,dri/renderD128,dri/card0}; do head -c1 $f >/dev/null && echo $f; done`
		w.prints(w.confined(w.src, script))
		w.prints(w.confined(w.src, script, "--device", "/dev/serial/board"), "/dev/ttyUSB0", "/dev/serial/board")
		w.prints(w.confined(w.src, script, "--device", "/dev/dri"), "/dev/dri/renderD128", "/dev/dri/card0")
		w.prints(w.confined(w.src, script, "--gpu"), "/dev/nvidia0", "/dev/dri/renderD128")
		w.contains(w.succeeds("run", "--dry-run", "--gpu"), "/dev/nvidia0")
		for _, path := range []string{"/dev", "/dev/absent", "/etc/passwd", ""} {
			w.contains(w.denyfs("run", "--device", path, "true").stderr, "is no device")
		}
	})
}
