const BLOB_MAX = 2097152;

typedef opaque blob<BLOB_MAX>;

program ECHO_PROGRAM {
	version ECHO_V1 {
		blob ECHO(blob) = 1;
	} = 1;
} = 0x20049100;
