/* An ordinary rpcgen program, for sum_server.c and sum_client.c. */
const SUM_MAX = 262144;

typedef int sum_terms<SUM_MAX>;

program SUM_PROGRAM {
	version SUM_V1 {
		hyper SUM(sum_terms) = 1;
	} = 1;
} = 0x20049001;
