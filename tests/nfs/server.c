#include "tests/nfs/server.h"

#include "tests/nfs/client.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <grp.h>
#include <limits.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sched.h>
#include <signal.h>
#include <sys/mount.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#define ORDINARY_USER 1000

struct server server;
char export_path[PATH_MAX];

static char top[PATH_MAX / 2];
static int program;
static char log_text[64 * 1024];

bool setting_is(const char *name)
{
	const char *setting = getenv("SETTING");

	return setting && !strcmp(setting, name);
}

static bool on_overlay(void)
{
	return setting_is("overlay") || setting_is("bare");
}

void need_root(void)
{
	if (geteuid())
		suite_skip("needs root");
}

static int remove_entry(const char *path, const struct stat *stat UNUSED, int type UNUSED,
			struct FTW *walk UNUSED)
{
	remove(path);
	return 0;
}

static void clean_up(void)
{
	if (server.pid)
		stop_server(&server, SIGKILL);
	if (on_overlay())
		umount2(export_path, MNT_DETACH);
	nftw(top, remove_entry, 16, FTW_DEPTH | FTW_PHYS);
}

static void set_up(void)
{
	const char *parent = getenv("TMPDIR");

	/* An ordinary user may not be able to reach the build folder. */
	program = open(RPCRDMAD, O_RDONLY | O_CLOEXEC);
	if (setting_is("user") && !geteuid()) {
		REQUIRE(!setgroups(0, NULL) && !setgid(ORDINARY_USER) && !setuid(ORDINARY_USER));
		prctl(PR_SET_DUMPABLE, 1);
	}
	if (!geteuid() && !unshare(CLONE_NEWNS))
		REQUIRE(!mount(NULL, "/", NULL, MS_REC | MS_PRIVATE, NULL));
	else if (on_overlay())
		suite_skip("needs a mount namespace");
	umask(0);
	snprintf(top, sizeof(top), "%s/rpcrdmad-XXXXXX", parent ? parent : "/tmp");
	REQUIRE(mkdtemp(top) && !chmod(top, 0755));
	atexit(clean_up);
}

static void mount_overlay(void)
{
	REQUIRE(!mkdir("below", 0777) && !mkdir("below/lower", 0777));
	put_file("below/lower/file", "lower", 0666);
	let_files_settle();
	REQUIRE(!mkdir("upper", 0777) && !mkdir("work", 0777));
	if (mount("overlay", "export", "overlay", 0, "lowerdir=below,upperdir=upper,workdir=work"))
		suite_skip("cannot mount overlayfs here");
}

void new_export(void)
{
	static unsigned int number;
	char *end = export_path;

	if (!top[0])
		set_up();
	if (server.pid)
		stop_server(&server, SIGTERM);
	if (on_overlay())
		umount2(export_path, MNT_DETACH);
	end += sprintf(end, "%s/%u", top, number++);
	REQUIRE(!mkdir(export_path, 0755) && !chdir(export_path));
	REQUIRE(!mkdir("export", 0777) && !mkdir("second", 0777) && !mkdir("state", 0700));
	if (on_overlay())
		mount_overlay();
	sprintf(end, "/export");
	REQUIRE(!chdir(export_path));
}

void write_config(const char *clients)
{
	int parent = (int)(strrchr(export_path, '/') - export_path);
	FILE *file = fopen("../config", "we");

	REQUIRE(file);
	fprintf(file,
		"[rpcrdmad]\nprovider = iwarp\nrdma = 127.0.0.1:0\ntcp = 127.0.0.1:0\nrpcbind = "
		"no\n"
		"control = off\nthreads = 2\nworkers = 4\nstate-dir = %.*s/state\n"
		"[export %s]\nclients = %s\n[export %.*s/second]\nclients = %s\n",
		parent, export_path, export_path, clients, parent, export_path, clients);
	REQUIRE(!fclose(file));
}

bool server_logged(const char *text)
{
	int fd = open("../log", O_RDONLY | O_CLOEXEC);
	ssize_t len = read(fd, log_text, sizeof(log_text) - 1);

	close(fd);
	log_text[MAX(len, 0)] = '\0';
	return strstr(log_text, text);
}

static uint16_t logged_port(const char *prefix)
{
	const char *line = strstr(log_text, prefix);

	REQUIRE(line);
	return strtoul(line + strlen(prefix), NULL, 10);
}

static int withhold_kernel_handles(void)
{
	struct sock_filter filter[] = {
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_name_to_handle_at, 0, 1),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EOPNOTSUPP),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
	};

	return prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER,
		     &(struct sock_fprog){ ARRAY_SIZE(filter), filter });
}

static _Noreturn void run_daemon(int log)
{
	prctl(PR_SET_PDEATHSIG, SIGKILL);
	dup2(log, STDERR_FILENO);
	umask(022);

	char *config = realpath("../config", NULL);

	if (!chdir("/") && !(setting_is("bare") && withhold_kernel_handles()))
		fexecve(program, (char *[]){ "rpcrdmad", "--config", config, NULL }, environ);
	_exit(EXIT_FAILURE);
}

bool try_server(struct server *started)
{
	bool exited = false;

	unlink("../log");

	int log = open("../log", O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
	pid_t pid = fork();

	REQUIRE(log >= 0 && pid >= 0);
	if (!pid)
		run_daemon(log);
	close(log);
	WAIT_UNTIL(server_logged(": ready") || (exited = waitpid(pid, NULL, WNOHANG) == pid));
	if (!exited)
		*started = (struct server){ pid, logged_port("rdma://127.0.0.1:"),
					    logged_port("tcp://127.0.0.1:") };
	return !exited;
}

void start_server(void)
{
	bool started = setting_is("kernel") || try_server(&server);

	if (!started)
		fputs(log_text, stdout);
	REQUIRE(started);
	connect_client(&server);
}

void stop_server(struct server *stopped, int signal)
{
	int status = -1;

	kill(stopped->pid, signal);
	waitpid(stopped->pid, &status, 0);
	stopped->pid = 0;
	if (signal != SIGTERM)
		return;
	CU_ASSERT_EQUAL(status, 0);
	if (status && server_logged(""))
		fputs(log_text, stdout);
}

void serve(const char *clients)
{
	new_export();
	write_config(clients);
	start_server();
	act_as(geteuid(), getegid());
	REQUIRE(mount_path(export_path, &root) == MNT3_OK);
}

void restart(void)
{
	stop_server(&server, SIGKILL);
	start_server();
}

void reload(const char *clients)
{
	write_config(clients);
	REQUIRE(!server_logged("reloaded") && !kill(server.pid, SIGHUP));
	WAIT_UNTIL(server_logged(": reloaded"));
}

unsigned int server_descriptors(const char *text)
{
	char path[PATH_MAX];
	unsigned int count = 0;

	snprintf(path, sizeof(path), "/proc/%d/fd", server.pid);

	DIR *dir = opendir(path);

	REQUIRE(dir);
	for (const struct dirent *entry; (entry = readdir(dir));) {
		ssize_t len = readlinkat(dirfd(dir), entry->d_name, path, sizeof(path));

		count += len > 0 && memmem(path, len, text, strlen(text));
	}
	closedir(dir);
	return count;
}

void put_file(const char *path, const char *text, mode_t mode)
{
	int fd = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, mode);

	REQUIRE(fd >= 0 && write(fd, text, strlen(text)) == (ssize_t)strlen(text) && !close(fd));
}

void let_files_settle(void)
{
	usleep(150 * 1000);
}
