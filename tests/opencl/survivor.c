/* A host that starts a long launch, prints "running", and then does what its argument says. */
#define CL_TARGET_OPENCL_VERSION 300
#include <CL/cl.h>
#include <locale.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

static cl_device_id device;
static cl_context context;
static cl_command_queue queue;
static cl_mem output;
static cl_uint count;

static void *find_device(void *unused) {
    cl_platform_id platform;
    clGetPlatformIDs(1, &platform, NULL);
    clGetDeviceIDs(platform, CL_DEVICE_TYPE_DEFAULT, 1, &device, NULL);
    return unused;
}

static cl_int read_count(cl_bool block) {
    return clEnqueueReadBuffer(queue, output, block, 0, sizeof count, &count, 0, NULL, NULL);
}

/* Registered first, so it runs after the driver's own handler, as static destructors do. */
static void late_cleanup(void) {
    printf("cleanup %d", read_count(CL_TRUE));
    printf(" %d", clReleaseCommandQueue(queue));
    printf(" %d\n", clReleaseContext(context));
}

static void give_up(const char *message, const void *details, size_t size, void *data) {
    puts(message);
    exit(7);
}

int main(int argc, char **argv) {
    const char *action = argv[1];
    if (!strcmp(action, "exit")) atexit(late_cleanup);
    pthread_t first; /* the thread that starts Python need not last */
    pthread_create(&first, NULL, find_device, NULL);
    pthread_join(first, NULL);

    context = clCreateContext(NULL, 1, &device, strcmp(action, "give up") ? NULL : give_up, 0, 0);
    queue = clCreateCommandQueueWithProperties(context, device, NULL, NULL);
    cl_program program = clCreateProgramWithBuiltInKernels(context, 1, &device, "pocl.countred", 0);
    cl_kernel kernel = clCreateKernel(program, "pocl.countred", NULL);
    size_t sizes[] = {16, 1 << 27};
    cl_mem input = clCreateBuffer(context, 0, 4 * sizes[1], NULL, NULL);
    output = clCreateBuffer(context, 0, sizeof count, NULL, NULL);
    clSetKernelArg(kernel, 0, sizeof input, &input);
    clSetKernelArg(kernel, 1, sizeof output, &output);
    for (int i = 0; i < 2; i++) {
        if (clFinish(queue)) return 1;
        if (clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &sizes[i], NULL, 0, NULL, NULL)) return 1;
    }
    read_count(CL_FALSE);
    printf("running in locale %s\n", setlocale(LC_CTYPE, NULL));
    fflush(stdout);
    getchar();

    if (!strcmp(action, "fork")) {
        if (fork() == 0) {
            printf("child %d %d\n", clFinish(queue), clReleaseMemObject(input));
            exit(0);
        }
        int status;
        wait(&status);
        printf("parent %d %d\n", status, clFlush(queue));
    } else if (strcmp(action, "exit")) {
        printf("finished %d\n", clFinish(queue));
    }
    return 0;
}
