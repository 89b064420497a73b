;;; Moves particles round a centre, with a new three-float object for each
;;; intermediate result. Typed.

(declaim (optimize (speed 3) (safety 1) (debug 0))
         (sb-ext:muffle-conditions sb-ext:compiler-note))

(defconstant +size+ 25000)

(declaim (inline vec add subtract scale dot))
(defstruct (vec (:conc-name nil) (:constructor vec (x y z)))
  (x 0d0 :type double-float :read-only t)
  (y 0d0 :type double-float :read-only t)
  (z 0d0 :type double-float :read-only t))

(defun add (a b) (vec (+ (x a) (x b)) (+ (y a) (y b)) (+ (z a) (z b))))
(defun subtract (a b) (vec (- (x a) (x b)) (- (y a) (y b)) (- (z a) (z b))))
(defun scale (a k) (declare (double-float k)) (vec (* (x a) k) (* (y a) k) (* (z a) k)))
(defun dot (a b) (+ (* (x a) (x b)) (* (y a) (y b)) (* (z a) (z b))))

(defstruct (particle (:conc-name nil) (:constructor make-particle (place velocity)))
  (place nil :type vec)
  (velocity nil :type vec))

(defun move (p centre)
  (declare (particle p) (vec centre))
  (let ((offset (subtract centre (place p))))
    (setf (velocity p) (add (velocity p) (scale offset (/ 0.01d0 (+ 1d0 (dot offset offset)))))
          (place p) (add (place p) (scale (velocity p) 0.01d0)))))

(defun main ()
  (let ((particles (make-array 1000)) (centre (vec 0.5d0 0.25d0 -0.5d0)) (energy 0d0))
    (declare (double-float energy))
    (dotimes (i 1000)
      (let ((u (* i 0.001d0)))
        (setf (svref particles i)
              (make-particle (vec u (- 1d0 u) (* u u)) (vec 0.1d0 (* u 0.2d0) 0d0)))))
    (dotimes (step +size+) (loop for p across particles do (move p centre)))
    (loop for p across particles do (incf energy (dot (velocity p) (velocity p))))
    (format t "energy ~D~%" (truncate (* energy 1000d0)))))

(main)
